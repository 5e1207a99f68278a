/* Shortest paths by Dijkstra's method with a binary heap, and components by union-find. */
#include "common.h"

enum { NODES = 1500, DEGREE = 6 };
static struct edge { int to, weight; } edges[NODES][DEGREE];
static struct entry { int node, distance; } heap[NODES * DEGREE];
static int queued, distance[NODES], leader[NODES];

static void push(struct entry entry)
{
    int at = queued++;
    for (; at && heap[(at - 1) / 2].distance > entry.distance; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

static struct entry pop(void)
{
    struct entry first = heap[0], last = heap[--queued];
    int at = 0;
    for (int child; (child = 2 * at + 1) < queued; at = child) {
        if (child + 1 < queued && heap[child + 1].distance < heap[child].distance)
            child++;
        if (heap[child].distance >= last.distance)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

static void paths_from(int source)
{
    for (int node = 0; node < NODES; node++)
        distance[node] = 1 << 30;
    push((struct entry){source, distance[source] = 0});
    while (queued) {
        struct entry near = pop();
        if (near.distance > distance[near.node])
            continue;
        for (struct edge *edge = edges[near.node]; edge < edges[near.node] + DEGREE; edge++)
            if (near.distance + edge->weight < distance[edge->to])
                push((struct entry){edge->to, distance[edge->to] = near.distance + edge->weight});
    }
}

static int find(int node) { return leader[node] == node ? node : (leader[node] = find(leader[node])); }

int main(void)
{
    for (int node = 0; node < NODES; node++) {
        leader[node] = node;
        for (int i = 0; i < DEGREE; i++) {
            edges[node][i].to = draw() % NODES;
            edges[node][i].weight = 1 + draw() % 100;
        }
    }
    for (int source = 0; source < 8; source++) {
        paths_from(source);
        for (int node = 0; node < NODES; node++) {
            if (edges[node][0].weight < 10 * source) {
                int other = find(edges[node][0].to);
                leader[find(node)] = other;
            }
            note(distance[node] + find(node));
        }
    }
    return finish();
}
