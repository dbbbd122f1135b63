"""Writes distilgpt2.json: the greedy output of Hugging Face transformers, on the CPU in 32-bit floats.

Run it with `torch` and `transformers` installed.
"""

import json
from pathlib import Path

import torch
import transformers

MODEL = "distilbert/distilgpt2"
PROMPTS = [
    "The graphics card in my computer",
    'In 1969, two astronauts walked on the Moon. One of them said, "I was',
    "Zoë's café in São Paulo is, as her brother explained in a long letter to his",
]
TOKENS = 32


def main() -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    lines = []
    for prompt in PROMPTS:
        inputs = tokenizer(prompt, return_tensors="pt")
        output = model.generate(**inputs, max_new_tokens=TOKENS, do_sample=False)[0]
        tokens = output[inputs["input_ids"].shape[1] :].tolist()
        lines.append(json.dumps({"prompt": prompt, "tokens": tokens, "text": tokenizer.decode(output)}))
    made_by = f"transformers {transformers.__version__}, torch {torch.__version__}"
    cases = ",\n".join(lines)
    text = f'{{"model": "{MODEL}", "made_by": "{made_by}", "cases": [\n{cases}\n]}}\n'
    Path(__file__).with_name("distilgpt2.json").write_text(text)


if __name__ == "__main__":
    main()
