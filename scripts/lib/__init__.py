"""Code shared by the scripts. It needs only the standard library of Python 3.9."""
