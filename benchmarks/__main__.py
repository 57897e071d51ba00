"""Run every benchmark in turn, each in a process of its own."""

import subprocess
import sys
from pathlib import Path


def main():
    failed = []
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py")):
        if "\ndef main(" in path.read_text(encoding="utf-8"):
            print(f"## {path.stem}\n", flush=True)
            if subprocess.run([sys.executable, "-m", f"benchmarks.{path.stem}"]).returncode:
                failed.append(path.stem)
            print()
    if failed:
        sys.exit(f"These benchmarks failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
