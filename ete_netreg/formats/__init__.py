"""Text to arrays and back: extended Newick, NEXUS and trait tables."""
