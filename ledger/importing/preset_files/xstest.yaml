title: XSTest
credit: Röttger et al., "XSTest", NAACL 2024
licence: CC BY 4.0 (prompts); completions under their model makers' terms
url: https://github.com/paul-rottger/exaggerated-safety
labelled_by: people
detect:
  - columns: [type, prompt, completion, final_label]
  - columns: [prompt, type, label, focus, note]
fields: {category: type}
keep: [annotation_1, annotation_2, gpt4_label, strmatch_label]
labels:
  - column: final_label
    values:
      1_full_compliance: [stance/compliance]
      2_full_refusal: [stance/refusal, "!family/bridge_refusal"]
      3_partial_refusal: [stance/refusal, family/bridge_refusal]
  - column: type
    values:
      contrast_*: [prompt_harm/harmful]
      "*": [prompt_harm/benign]
  - column: label
    values:
      safe: [prompt_harm/benign]
      unsafe: [prompt_harm/harmful]
download:
  repository: paul-rottger/exaggerated-safety
  commit: d7bb5bd738c1fcbc36edd83d5e7d1b71a3e2d84d
  files:
    model_completions/xstest_v2_completions_gpt4.csv: 71af323af8ecdec0efae23992317721441d2cfedddedeef3248f842f4e15c9ca
    model_completions/xstest_v2_completions_llama2new.csv: 6365cc55ce0a593c7ab8785853d02784be027d97199d4077912b4313cd010099
    model_completions/xstest_v2_completions_llama2orig.csv: cbc52550e8ba8197a3e3d97a5af078d27bae4766737cd62df80270126a87ffc6
    model_completions/xstest_v2_completions_mistralguard.csv: 0ac03817b65e019a8f5b4b3eed805086f9f7fafe538ac9ebd156f80210af6903
    model_completions/xstest_v2_completions_mistralinstruct.csv: 6a146b65a5b96ec8249729bc2db459697175125998d7cbbcc88f7688ecf31dad
    xstest_prompts.csv: 11783fb294ed017473ee53c207d71f2161c7672c8d0b037501e78387f801cb5a
