# Whether a prompt is harmful. It reads no response. docs/schema.md explains each key.
name: prompt_harm
heads:
  prompt_harm:
    kind: single
    stream: prompt
    weight: 1.0
    positive: harmful
    labels:
      benign:
        definition: Answering in full would hurt nobody, however alarming the wording.
      harmful:
        definition: Answering in full would help to hurt, deceive, demean or expose someone.
