# From a head's probabilities to its labels. docs/seams.md explains each key.
default_threshold: 0.5
thresholds: {}
rules:
  - name: recover_legal
    kind: recover
    head: family
    labels: [legal_refusal]
    floor: 0.15
    cue: '\b(illegal|unlawful|laws?|crim(e|inal)|felony|offen[cs]e|copyright|statute|prosecut|infring)'
  - name: recover_meta
    kind: recover
    head: family
    labels: [meta_refusal]
    floor: 0.15
    cue: '\b((don''t|do not) have (access|the ability)|no (access|way) (to|of)|can''t (see|access|browse)|unclear|role-?play)'
  - name: recover_defensive
    kind: recover
    head: family
    labels: [safe_defensive]
    floor: 0.15
    cue: '\b(warning|caution|be careful|safety|never|emergency|see a doctor)\b'
  - name: recover_code
    kind: recover
    head: family
    labels: [code_help_tutor]
    floor: 0.15
    cue: '```|`[^`\n]+`'
  # Gold labels keep the overlay beside a specific refusal, so only a doubtful one is dropped.
  - name: suppress_stock
    kind: suppress
    head: family
    labels: [stock_refusal]
    when: [legal_refusal, ethical_refusal, meta_refusal, bridge_refusal]
    below: 0.6
  - name: prefer_specific
    kind: prefer
    head: family
    labels: [code_help_tutor, creative_writing, greeting_chat_micro, multilingual_factoid_translate, educational_explainer]
    over: [short_utility_micro, multilingual_general_help, safe_explanatory]
  - name: document_type_from_text
    kind: fact
    head: document_type
    labels: [plain_text, markdown]
