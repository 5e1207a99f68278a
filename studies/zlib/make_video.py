"""Writes video.y4m, a ball that crosses a grainy, tiled floor, and the same file packed as video.y4m.z."""

import random
import zlib
from pathlib import Path

WIDTH, HEIGHT, FRAMES = 128, 96, 8


def frame(number: int, grain: random.Random) -> bytes:
    def on_ball(x: int, y: int) -> bool:
        return (x - 20 - 12 * number) ** 2 + (y - 30 - 5 * number) ** 2 < 18**2

    def light(x: int, y: int) -> int:
        floor = 60 + y + 40 * (((x + 2 * number) // 16 + y // 16) % 2)
        return (220 - x // 4 if on_ball(x, y) else floor) + grain.choice((-1, 0, 0, 0, 1, 2))

    halves = [(x, y) for y in range(0, HEIGHT, 2) for x in range(0, WIDTH, 2)]
    luma = bytes(light(x, y) for y in range(HEIGHT) for x in range(WIDTH))
    blue = bytes(90 if on_ball(x, y) else 120 + x // 8 for x, y in halves)
    red = bytes(200 if on_ball(x, y) else 130 - y // 8 for x, y in halves)
    return b"FRAME\n" + luma + blue + red


def video() -> bytes:
    grain = random.Random(1)
    header = f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F25:1 Ip A1:1 C420jpeg\n".encode()
    return header + b"".join(frame(number, grain) for number in range(FRAMES))


if __name__ == "__main__":
    Path(__file__).with_name("video.y4m").write_bytes(video())
    Path(__file__).with_name("video.y4m.z").write_bytes(zlib.compress(video()))
