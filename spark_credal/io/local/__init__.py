"""Files on this machine, read and written in this process. What it cannot do is ``NeedsSpark``."""
