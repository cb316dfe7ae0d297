"""Runs the steps in a framework's own operations, which is called lowering a call.

That serves graphs that must run without truebin, and devices for which truebin has no kernels.
"""
