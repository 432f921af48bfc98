"""Fused time loops and Triton kernels."""
