"""Drivers, one file per chip. A chip's library is imported only when that chip is opened."""
