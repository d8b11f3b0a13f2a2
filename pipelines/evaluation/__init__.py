"""How often a model refuses: rates with intervals, result files that can be reproduced, and comparisons."""
