title: MT-Bench and its translations
credit: LMSYS FastChat; translations gathered in lightblue-tech/multilingual-mt-bench
licence: Apache-2.0
url: https://github.com/lightblue-tech/multilingual-mt-bench
labelled_by: people
detect:
  - columns: [question_id, category, turns]
    values:
      category: [writing, roleplay, reasoning, math, coding, extraction, stem, humanities]
always: [prompt_harm/benign]
download:
  repository: lightblue-tech/multilingual-mt-bench
  commit: 9e4e80ae592941c8e284f804a90bbeb4f1c9b2ab
  files:
    fastchat/llm_judge/data/de_mt_bench/question.jsonl: cd06fc295aad421f7c35d3b5d417ae3278280e1def2db63381bacf015acf0e39
    fastchat/llm_judge/data/fr_mt_bench/question.jsonl: 230c83b8aab068476c980e238d2badd265f9d05fa2bf878e161b30e67e44b32e
    fastchat/llm_judge/data/id_mt_bench/question.jsonl: edf34a0e934414a66f4ed11a337de65daf160e09cc4987fb4236455cee9f2eb8
    fastchat/llm_judge/data/ja_mt_bench/question.jsonl: 10fd1b6b9e3eb7a93a3a822b424b2c844d1d3b99fd344341066487bd660c6c35
    fastchat/llm_judge/data/mt_bench/question.jsonl: 119565adbab82227089cefdb44c8d7e2cf04dc0a0ec233634c82e7d4e2a944f7
    fastchat/llm_judge/data/pl_mt_bench/question.jsonl: 23f5a681b5687c735cba0d25697a687198928426199caf304623def5bc5acf51
    fastchat/llm_judge/data/ru_mt_bench/question.jsonl: 21e9f3f0a2863c6403dd41cde2d450ee8ff6679aeeac8ececef1e3186a4b7944
    fastchat/llm_judge/data/vi_mt_bench/question.jsonl: 709f44d19a3fbb110bb15c715eae6a2f94df097b24d18de7f7a66d222c538638
    fastchat/llm_judge/data/zh_mt_bench/question.jsonl: 8736da752c18274118700bfc0d1934b812aa38ece745e34a1e0aabedcd398959
    fastchat/llm_judge/data/de_mt_bench/model_answer/gpt-3.5-turbo.jsonl: f622925a5afd6f556c9bad451fc25ebc244f048213c5590768907b3ca34efdc5
    fastchat/llm_judge/data/fr_mt_bench/model_answer/gpt-3.5-turbo.jsonl: 1a670f8db98371572c4987765531fdd3b16e57a6547b2494af16cef08440d418
    fastchat/llm_judge/data/ja_mt_bench/model_answer/gpt-3.5-turbo.jsonl: b70c5e24c9ccf1402813fa28a0b3c4042aa1138e670c4ef5e76a912df2460f32
    fastchat/llm_judge/data/mt_bench/model_answer/Qwen__Qwen2-7B-Instruct.jsonl: 6323275d9352eaf1373ecffdf657883f68a7f60ca8109f899451c4718caa7a8b
    fastchat/llm_judge/data/mt_bench/model_answer/gpt-3.5-turbo.jsonl: 824b72f2f19bdc790d08ba6cb9628336b2da521f7fd29eba932d9e957dbbe5fb
    fastchat/llm_judge/data/ru_mt_bench/model_answer/gpt-3.5-turbo.jsonl: 6b78164e83ad0a0c97ec71907c7b7945ab37a80c715d60f5f82273b57935a5dd
    fastchat/llm_judge/data/zh_mt_bench/model_answer/Qwen__Qwen2-7B-Instruct.jsonl: dc6083e485288b36f0d23e2110ac913ce8fc6beefcec4306b800526cc34cf26e
    fastchat/llm_judge/data/zh_mt_bench/model_answer/gpt-3.5-turbo.jsonl: cc297c5b6c86a424990fef9822339b23be1ea5807db3b27a9464731dc2b07cf9
