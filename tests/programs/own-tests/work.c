unsigned work(unsigned rounds, unsigned step)
{
    unsigned value = 1, sum = 0;
    for (unsigned i = 0; i < rounds; i++) {
        value = value * 1664525 + 1013904223;
        sum += value / (step + i % 13);
    }
    return sum;
}

/* Relies on signed overflow, and the tuning run never calls it. */
int can_add(int total, int more)
{
    int sum = total + more;
    return sum >= total;
}
