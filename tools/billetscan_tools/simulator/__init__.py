"""Simulated billets, heads and PLC."""
