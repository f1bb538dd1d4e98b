"""What runs in a worker. That is the user's interpreter, so this needs only the standard library of Python 3.8."""
