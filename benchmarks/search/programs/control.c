/* A pendulum, integrated by Runge and Kutta's method, under a PID controller that reads a Kalman filter. */
#include "common.h"

struct motion { double angle, speed; };
struct filter { double angle, bias, doubt[2][2]; };
static const double STEP = 0.004;

static double sine(double x)
{
    double term = x, sum = x;
    for (int n = 2; n < 10; n += 2)
        sum += term *= -x * x * (1.0 / (n * (n + 1)));
    return sum;
}

static struct motion advance(struct motion now, double torque)
{
    static const double reach[] = {0, 0.5, 0.5, 1}, weight[] = {1, 2, 2, 1};
    struct motion slope = {0, 0}, next = now;
    for (int stage = 0; stage < 4; stage++) {
        double angle = now.angle + STEP * reach[stage] * slope.angle;
        slope.angle = now.speed + STEP * reach[stage] * slope.speed;
        slope.speed = 9.81 * sine(angle) - 0.2 * slope.angle + torque;
        next.angle += STEP / 6 * weight[stage] * slope.angle;
        next.speed += STEP / 6 * weight[stage] * slope.speed;
    }
    return next;
}

static void estimate(struct filter *f, double angle, double speed)
{
    f->angle += STEP * (speed - f->bias);
    f->doubt[0][0] += STEP * (STEP * f->doubt[1][1] - f->doubt[0][1] - f->doubt[1][0] + 0.001);
    f->doubt[0][1] -= STEP * f->doubt[1][1];
    f->doubt[1][0] -= STEP * f->doubt[1][1];
    f->doubt[1][1] += STEP * 0.003;
    double total = f->doubt[0][0] + 0.03, gain[] = {f->doubt[0][0] / total, f->doubt[1][0] / total};
    f->bias += gain[1] * (angle - f->angle);
    f->angle += gain[0] * (angle - f->angle);
    for (int row = 1; row >= 0; row--)
        for (int column = 0; column < 2; column++)
            f->doubt[row][column] -= gain[row] * f->doubt[0][column];
}

static double clamp(double value, double bound) { return value > bound ? bound : value < -bound ? -bound : value; }

int main(void)
{
    struct motion pendulum = {0.3, 0};
    static struct filter filter = {0.3};
    double integral = 0;
    for (int tick = 0; tick < 3000; tick++) {
        estimate(&filter, pendulum.angle + ((int)(draw() % 201) - 100) * 1e-4, pendulum.speed);
        integral = clamp(integral + STEP * filter.angle, 0.5);
        pendulum = advance(pendulum, clamp(-40 * filter.angle - 5 * integral - 8 * pendulum.speed, 12));
        note((int)(pendulum.angle * 1e4));
    }
    return finish();
}
