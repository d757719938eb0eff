// The mappings are a treap ordered by start, with shared, counted nodes. A change copies only the
// nodes on its path.
#include "tasks/space.h"

#include "base/index.h"

struct space_node {
	struct mapping mapping;
	struct space_node *left, *right;
	uint32_t references, priority;
};

static struct space_node *share(struct space_node *node)
{
	if (node)
		node->references++;
	return node;
}

static void release(struct space_node *node)
{
	if (!node || --node->references)
		return;
	release(node->left);
	release(node->right);
	if (node->mapping.record)
		g_rc_box_release(node->mapping.record);
	g_free(node);
}

static struct space_node *share_record(struct space_node *node)
{
	if (node->mapping.record)
		g_rc_box_acquire(node->mapping.record);
	return node;
}

static struct space_node *leaf(struct mapping mapping)
{
	struct space_node *node = g_new(struct space_node, 1);
	// A file cannot foresee heap addresses, so it cannot make the tree deep.
	uint64_t seed[] = { (uintptr_t)node, mapping.start };

	*node = (struct space_node){ mapping, .references = 1,
				     .priority = index_hash(seed, sizeof(seed)) };
	return share_record(node);
}

// Trades a reference for a node that nobody else sees.
static struct space_node *own(struct space_node *node)
{
	if (node->references == 1)
		return node;
	struct space_node *copy = g_memdup2(node, sizeof(*node));

	node->references--;
	copy->references = 1;
	share(copy->left);
	share(copy->right);
	return share_record(copy);
}

// Both of these take over the references that they are given.
static void split(struct space_node *node, uint64_t start, struct space_node **below,
		  struct space_node **rest)
{
	if (!node) {
		*below = *rest = NULL;
		return;
	}
	node = own(node);
	if (node->mapping.start < start) {
		*below = node;
		split(node->right, start, &node->right, rest);
	} else {
		*rest = node;
		split(node->left, start, below, &node->left);
	}
}

static struct space_node *join(struct space_node *low, struct space_node *high)
{
	if (!low || !high)
		return low ? low : high;
	if (low->priority > high->priority) {
		low = own(low);
		low->right = join(low->right, high);
		return low;
	}
	high = own(high);
	high->left = join(low, high->left);
	return high;
}

static const struct mapping *below(const struct space_node *node, uint64_t address)
{
	const struct mapping *best = NULL;

	while (node) {
		if (node->mapping.start <= address) {
			best = &node->mapping;
			node = node->right;
		} else {
			node = node->left;
		}
	}
	return best;
}

static const struct mapping *holding(const struct space_node *node, uint64_t address)
{
	const struct mapping *mapping = below(node, address);

	return mapping && address < mapping->end ? mapping : NULL;
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = holding(space->root, address);

	return mapping ? mapping : holding(space->beneath, address);
}

const struct mapping *space_find_below(const struct space *space, uint64_t address)
{
	return below(space->root, address);
}

struct space space_share(const struct space *space)
{
	return (struct space){ space->serial, share(space->root), share(space->beneath) };
}

struct space space_with(const struct space *space, const struct mapping *mapping, uint64_t serial)
{
	if (mapping->end <= mapping->start)
		return space_share(space);
	const struct mapping *first = holding(space->root, mapping->start);
	const struct mapping *last = holding(space->root, mapping->end - 1);
	struct space_node *low, *covered, *high;

	split(share(space->root), first ? first->start : mapping->start, &low, &covered);
	split(covered, mapping->end, &covered, &high);
	release(covered);
	if (first && first->start < mapping->start) {
		struct mapping head = *first;

		head.end = mapping->start;
		low = join(low, leaf(head));
	}
	if (mapping->binary || mapping->record)
		low = join(low, leaf(*mapping));
	if (last && last->end > mapping->end) {
		struct mapping tail = *last;

		tail.start = mapping->end;
		low = join(low, leaf(tail));
	}
	return (struct space){ serial, join(low, high), share(space->beneath) };
}

struct space space_over(const struct space *top, const struct space *bottom, uint64_t serial)
{
	return (struct space){ serial, share(top->root), share(bottom->root) };
}

void space_release(struct space *space)
{
	release(space->root);
	release(space->beneath);
	*space = (struct space){ 0 };
}

static void visit_tree(const struct space_node *node,
		       void (*visit)(const struct mapping *mapping, void *context), void *context)
{
	for (; node; node = node->right) {
		visit_tree(node->left, visit, context);
		visit(&node->mapping, context);
	}
}

void space_visit(const struct space *space,
		 void (*visit)(const struct mapping *mapping, void *context), void *context)
{
	visit_tree(space->beneath, visit, context);
	visit_tree(space->root, visit, context);
}
