from .selection import KINDS as KINDS
from .selection import Case as Case
from .selection import case as case
from .selection import cases as cases
