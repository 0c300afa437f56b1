"""Estimates against labels."""
