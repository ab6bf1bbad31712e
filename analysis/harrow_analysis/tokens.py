"""Tokenizes for the program, with Hugging Face's library. Each request and each reply is a line of JSON."""

import json
import signal
import socket
from typing import Any


class Service:
    def __init__(self, description: str) -> None:
        from tokenizers import Tokenizer  # so that its absence becomes a reply

        self.tokenizer = Tokenizer.from_str(description)
        self.truncation = self.tokenizer.truncation
        added = self.tokenizer.get_added_tokens_decoder()
        usual = (number for number, token in added.items() if token.content.strip("[]<>").lower() == "pad")
        self.pad = self.tokenizer.padding["pad_id"] if self.tokenizer.padding else next(usual, 0)
        self.pads_left = bool(self.tokenizer.padding) and self.tokenizer.padding["direction"] == "left"
        self.tokenizer.no_padding()
        # An unknown character is text like any other.
        model = json.loads(description)["model"]
        unknown = model.get("unk_id", self.tokenizer.token_to_id(model.get("unk_token") or ""))
        self.special = {number for number, token in added.items() if token.special} - {unknown}

    def encode(self, texts: list[str], most: int) -> list[dict[str, list[int]]]:
        if most and self.pads_left:
            raise ValueError("it pads on the left; export the model with an open length")
        if most:
            self.tokenizer.enable_truncation(**(self.truncation or {}) | {"max_length": most})
        return [
            {
                "ids": one.ids,
                "types": one.type_ids,
                "word_starts": [-1 if word is None else one.word_to_chars(word)[0] for word in one.word_ids],
            }
            for one in self.tokenizer.encode_batch(texts)
        ]

    def pieces(self, texts: list[str]) -> list[list[int]]:
        return [one.ids for one in self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)]


def main() -> None:
    # The program decides when a run ends, and closes the socket then.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, signal.SIG_IGN)
    service: Service
    with socket.socket(fileno=3) as channel:
        for line in channel.makefile("rb"):
            request = json.loads(line)
            reply: dict[str, Any]
            try:
                if "load" in request:
                    service = Service(request["load"])
                    reply = {"result": {"padding": service.pad, "special": sorted(service.special)}}
                else:
                    reply = {"result": getattr(service, request.pop("call"))(**request)}
            except Exception as fault:  # the library raises no narrower kind
                reply = {"fault": str(fault), "is_missing": isinstance(fault, ImportError)}
            channel.sendall(json.dumps(reply).encode() + b"\n")


if __name__ == "__main__":
    main()
