"""How the work of a tuning is ended."""


class Stopped(BaseException):
    """The user or the time limit has ended the work in hand. No handler of errors is to take it for one."""
