"""The classifier.

`layout`, `decoding`, `streams`, `packed` and `modeling` are joined into the `modeling.py` of an exported
folder. They may import each other, `ledger.thoughts`, numpy, torch and transformers, and nothing else.
"""
