"""Serve all-MiniLM-L6-v2 on loopback as an OpenAI-compatible /v1/embeddings.

    pip install onnxruntime "tokenizers>=1" huggingface_hub
    python embeddings.py [PORT]

The weights are the full-precision ONNX export of
sentence-transformers/all-MiniLM-L6-v2. As in the original, a text is cut at
256 tokens, and its vector is the normalised mean of its tokens' vectors.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

REPO = "Xenova/all-MiniLM-L6-v2"

settings = Tokenizer.from_file(hf_hub_download(REPO, "tokenizer.json"))
settings.padding, settings.truncation = None, Truncation(256)
tokenizer = settings.compile()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1  # Leave the other cores to the benchmark.
model = onnxruntime.InferenceSession(hf_hub_download(REPO, "onnx/model.onnx"), options)


def embed(text):
    ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    mean = model.run(None, inputs)[0][0].mean(axis=0)
    return mean / np.linalg.norm(mean)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        if self.path != "/v1/embeddings":
            return self.send_error(404)
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        if isinstance(texts, str):
            texts = [texts]
        data = [{"object": "embedding", "index": i, "embedding": embed(t).tolist()} for i, t in enumerate(texts)]
        body = json.dumps({"object": "list", "model": REPO, "data": data}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8089), Handler)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
