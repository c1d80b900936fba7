"""An ordinary ETE script, with ete3 or ete4, that gains a regression in three lines."""

try:
    from ete4 import Tree
except ImportError:
    from ete3 import Tree

import ete_netreg as nr  # Added line 1.

tree = Tree("(((A:1,B:1):2,(C:2,D:2):1):1,((E:1.5,F:1.5):1.5,(G:0.5,H:0.5):2.5):1);")
traits = {  # Made up for this example.
    "species": ["A", "B", "C", "D", "E", "F", "G", "H"],
    "body": [12.0, 15.5, 30.2, 22.8, 4.1, 6.3, 55.0, 61.4],
    "brain": [0.81, 1.02, 1.49, 1.33, 0.39, 0.47, 2.61, 2.58],
}
tree.ladderize()
print(f"A tree from {Tree.__module__.split('.')[0]} with {len(tree)} tips")

fit = nr.pgls("log(brain) ~ log(body)", traits, tree)  # Added line 2.
print(fit.summary())  # Added line 3.
