"""Progress and warnings go to stderr."""

import logging
import sys


class _ToStderr(logging.Handler):
    """Looks stderr up for each line, since the progress bars replace it while they show."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


def log_to_stderr() -> None:
    logger = logging.getLogger("benchmark")
    logger.handlers, logger.propagate = [_ToStderr()], False
    logger.setLevel(logger.level or logging.INFO)
