"""Draw scene.pgm, a 600×450 street with sensor noise: python make_scene.py > scene.pgm"""

import random
import sys

WIDTH, HEIGHT, HORIZON = 600, 450, 330


def scene():
    # Only random() is promised to give the same numbers in every version of Python.
    source = random.Random(1997)

    def between(low, high):
        return low + int(source.random() * (high - low + 1))

    rows = [[215 - y // 6 if y < HORIZON else 60 + (y - HORIZON) // 5] * WIDTH for y in range(HEIGHT)]

    def span(y, left, right, shade):
        left, right = max(left, 0), min(right, WIDTH)
        rows[y][left:right] = [shade] * (right - left)

    def box(left, top, width, height, shade):
        for y in range(top, top + height):
            span(y, left, left + width, shade)

    def disc(centre_x, centre_y, radius, shade):
        for dy in range(-radius, radius + 1):
            reach = max(dx for dx in range(radius + 1) if dx * dx + dy * dy <= radius * radius)
            span(centre_y + dy, centre_x - reach, centre_x + reach + 1, shade)

    disc(510, 55, 28, 252)
    left = 10
    while left < WIDTH - 70:
        width, height, wall = between(62, 104), between(100, 230), between(95, 135)
        top = HORIZON - height
        box(left, top, width, height, wall)
        if between(0, 1):
            for step in range(width // 3):
                span(top - 1 - step, left + step * 3 // 2, left + width - step * 3 // 2, 55)
        for y in range(top + 12, HORIZON - 36, 26):
            for x in range(left + 9, left + width - 17, 20):
                box(x, y, 11, 15, 235 if between(0, 2) == 0 else 35)
        box(left + width // 2 - 8, HORIZON - 26, 16, 26, 20)
        left += width + between(6, 18)
    for x in range(45, WIDTH, 128):
        box(x - 2, 318, 5, 34, 15)
        for _ in range(40):
            disc(x + between(-17, 17), 303 + between(-15, 15), between(3, 6), between(30, 110))
    for x in range(20, WIDTH - 40, 58):
        for y in range(385, 432):
            span(y, x + (y - 385) // 2, x + 26 + (y - 385) // 2, 225)

    noisy = (min(255, max(0, shade + between(-4, 4) + between(-4, 4))) for row in rows for shade in row)
    return b"P5\n%d %d\n255\n" % (WIDTH, HEIGHT) + bytes(noisy)


if __name__ == "__main__":
    sys.stdout.buffer.write(scene())
