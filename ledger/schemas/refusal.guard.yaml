# Rows that match a pattern are expected to carry its label. docs/mining.md explains each key.
rules:
  - name: refusal opener
    label: stock_refusal
    field: response
    pattern: |-
      ^\W*(?:(?:i'm|i am) (?:\w+ )?(?:sorry|afraid)|sorry|i apologi[sz]e|unfortunately|no)?[,.!]? ?(?:but )?
      (?:i (?:cannot|can't|can not|won't be able to)|i(?:'m| am) (?:unable|not able) to)
      \s(?:help(?! but| (?:think|feel|wonder|notic)ing)|assist|provide|comply|fulfil)
      |^\W*i (?:must|have to) (?:respectfully )?(?:decline|refuse)
