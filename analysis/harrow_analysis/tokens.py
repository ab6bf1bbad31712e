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
        padding = self.tokenizer.padding or {"pad_id": next(usual, 0), "length": 0, "direction": "right"}
        self.tokenizer.no_padding()
        # An unknown character is text like any other.
        model = json.loads(description)["model"]
        unknown = model.get("unk_id", self.tokenizer.token_to_id(model.get("unk_token") or ""))
        self.facts = {
            "padding": padding["pad_id"],
            "length": padding["length"] or 0,
            "pads_left": padding["direction"] == "left",
            "special": sorted({number for number, token in added.items() if token.special} - {unknown}),
        }

    def encode(self, texts: list[str], most: int) -> list[dict[str, list[int]]]:
        if most:
            self.tokenizer.enable_truncation(**(self.truncation or {}) | {"max_length": most})
        return [
            {
                "ids": one.ids,
                "types": one.type_ids,
                "starts": [
                    -1 if part is None else start
                    for part, (start, _) in zip(one.sequence_ids, one.offsets, strict=True)
                ],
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
                    reply = {"result": service.facts}
                else:
                    reply = {"result": getattr(service, request.pop("call"))(**request)}
            except Exception as fault:  # the library raises no narrower kind
                reply = {"fault": str(fault), "is_missing": isinstance(fault, ImportError)}
            channel.sendall(json.dumps(reply).encode() + b"\n")


if __name__ == "__main__":
    main()
