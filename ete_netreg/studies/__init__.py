"""Simulation, the polytomy study, and fits of many traits or many networks."""
