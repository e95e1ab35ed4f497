"""Injects faults into a box's processes and into its line, and checks what a PLC makes of them."""
