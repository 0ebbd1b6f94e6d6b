"""The GEMs body: its declaration, the URDF generated from it, and the audit of that URDF."""

import sys

from gems_description.moved import AliasFinder

sys.meta_path.append(AliasFinder())
