"""Modelled furniture, goods, people and vehicles, which take the place of some of the generator's primitives."""
