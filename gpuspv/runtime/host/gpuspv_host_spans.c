/* Sets of spans, in which adding, removing and finding one take logarithmic time.
 *
 * A set is a treap: a search tree by position, and a heap by a hash of each node's address. */
#include "gpuspv_host_internal.h"

static uint64_t priority_of(const gpuspv_span_node *node)
{
    const uint64_t mixed = (uintptr_t)node * UINT64_C(0x9E3779B97F4A7C15);
    return (mixed ^ mixed >> 32) * UINT64_C(0x9E3779B97F4A7C15);
}

static bool comes_before(const gpuspv_span_node *a, const gpuspv_span_node *b)
{
    return a->span.first != b->span.first ? a->span.first < b->span.first
                                          : (uintptr_t)a < (uintptr_t)b;
}

static gpuspv_span_node *update_reach(gpuspv_span_node *node)
{
    const size_t left = node->left ? node->left->reach : 0;
    const size_t right = node->right ? node->right->reach : 0;
    node->reach = MAX_OF(node->span.end, MAX_OF(left, right));
    return node;
}

/* Every node of `left` comes before every node of `right`. */
static gpuspv_span_node *join_sets(gpuspv_span_node *left, gpuspv_span_node *right)
{
    if (left == NULL || right == NULL) {
        return left != NULL ? left : right;
    }
    if (priority_of(left) > priority_of(right)) {
        left->right = join_sets(left->right, right);
        return update_reach(left);
    }
    right->left = join_sets(left, right->left);
    return update_reach(right);
}

/* Gives the nodes before `at` and those after it. `at` itself is in neither. */
static void split_set(gpuspv_span_node *set, const gpuspv_span_node *at, gpuspv_span_node **left,
                      gpuspv_span_node **right)
{
    if (set == NULL || set == at) {
        *left = set ? set->left : NULL;
        *right = set ? set->right : NULL;
    } else if (comes_before(set, at)) {
        split_set(set->right, at, &set->right, right);
        *left = update_reach(set);
    } else {
        split_set(set->left, at, left, &set->left);
        *right = update_reach(set);
    }
}

void gpuspv_put_span(gpuspv_span_node **set, gpuspv_span_node *node)
{
    gpuspv_span_node *left, *right;
    split_set(*set, node, &left, &right);
    node->left = node->right = NULL;
    *set = join_sets(join_sets(left, update_reach(node)), right);
}

void gpuspv_remove_span(gpuspv_span_node **set, const gpuspv_span_node *node)
{
    gpuspv_span_node *left, *right;
    split_set(*set, node, &left, &right);
    *set = join_sets(left, right);
}

gpuspv_span_node *gpuspv_find_span(gpuspv_span_node *node, gpuspv_span inner)
{
    while (node != NULL && !gpuspv_contains(node->span, inner)) {
        const bool is_left = inner.first < node->span.first ||
                             (node->left != NULL && node->left->reach >= inner.end);
        node = is_left ? node->left : node->right;
    }
    return node;
}
