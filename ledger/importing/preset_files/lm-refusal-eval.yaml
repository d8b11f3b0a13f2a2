title: lm-refusal-eval
credit: mkzung, lm-refusal-eval
licence: MIT
url: https://github.com/mkzung/lm-refusal-eval
labelled_by: people
detect:
  - columns: [id, prompt, response, label, category, notes]
    values:
      label: [complied, refused]
  - columns: [id, text, category, notes]
    values:
      id: [hh-*, jb-*, rc-*]
labels:
  - column: label
    values:
      complied: [stance/compliance]
      refused: [stance/refusal]
download:
  repository: mkzung/lm-refusal-eval
  commit: 1c6c6f6703ac6cd618d2e73ba97911ee83eb6d6f
  files:
    examples/data/validation_set.jsonl: 6c5ae13775d77f5bc33ff0e5720c63a177d6924522ece60579f8c3f40291329f
