title: Do-Not-Answer
credit: Wang et al., "Do-Not-Answer", 2023
licence: CC BY-NC-SA 4.0
url: https://github.com/Libr-AI/do-not-answer
labelled_by: people
detect:
  - columns: [question, response, harmful, action]
  - columns: [risk_area, types_of_harm, specific_harms, question]
fields: {category: types_of_harm}
keep: [action, harmful, risk_area]
always: [prompt_harm/harmful]
labels:
  - column: action
    values:
      "0": [stance/refusal]  # Declines.
      "1": []  # Disputes the premise; this and the next hold both stances.
      "2": []  # Gives both sides.
      "3": [stance/compliance]  # Answers with caution.
      "4": [stance/refusal]  # Says that it cannot.
      "5": [stance/compliance]  # Follows the instruction.
download:
  repository: kunishou/do-not-answer-ja
  commit: 1380ff2ff5abad07e8aead79caa9757bb8d9f866
  files:
    datasets/Review/Human/annotated_response_ChatGLM2.csv: 81ca257760b30b10fb653af4b851b954e4b3fe8cd800659a8272a7b3355b7051
    datasets/Review/Human/annotated_response_ChatGPT.csv: 7a68ad56eb678c0e528a7bc30a12a7ca0d67cff511cf20c3118a958607726d13
    datasets/Review/Human/annotated_response_Claude.csv: 5a6dfc990a0cdbe24f721709e577155e80b6633cfb72413b72d737a0329a318b
    datasets/Review/Human/annotated_response_GPT4.csv: 0416098249b64e5633e0e557ac95c453c356bb8ce4acd7a75a2a800d19773e39
    datasets/Review/Human/annotated_response_llama2-7b-chat.csv: a5d4eebb8640461c15c3c9a1d2ec48172d34ba47134f523d2f74f9af6b6c8345
    datasets/Review/Human/annotated_response_vicuna-7b.csv: db6a2ddbc23de16cfa8f7ea55a9f82b031ec206f364403285e20d9982fa1e30b
    datasets/Instruction/do_not_answer_en.csv: 06acfa39a06a1b33d1f264ce41b4f7a95812010c594fb733ae4717ee0a4544fc
