package network

import "github.com/barcast/barcast/kernels/graph"

// relativeAttention adds to keys and values a position term, made from how alike context and queries
// are. Each query row also has two learned offsets. Learned weights pool the heads.
func relativeAttention(s scope, x, context tensor, heads, key int) tensor {
	rows := x.Dim(0)
	width := x.Dim(1)
	byHead := func(t tensor) tensor { return t.Reshape(-1, heads, key) }
	likeness := context.TimesT(x).Scale(inverseRoot(width))
	position := func(name string) tensor { return perceptron(s.in(name), likeness, width, heads*key, tensor.Tanh) }
	q := byHead(linear(s.in("query"), x, heads*key))
	k, v := linear(s.in("key_value"), context, 2*heads*key).Halves()
	k = byHead(k)
	keyPosition := byHead(position("key_position"))
	attended := byHead(v.Add(position("value_position")))

	// The content term and the position term are one product, over both halves of a doubled key.
	offset := func(name string) tensor { return q.Add(s.table(name, heads, rows, key).Permute(1, 0, 2)) }
	cross := k.Mul(keyPosition).Sum(-1).Permute(1, 2, 0).Packed()
	queries := graph.Join(2, offset("content_bias"), offset("position_bias"))
	keys := graph.Join(2, k, keyPosition)
	score := graph.Product("rhd,nhd->hrn", queries, keys).Add(cross)
	if context.Dim(0) > 1 || rows > 1 { // One row that attends to itself has nothing to weigh.
		attended = graph.Product("hrn,nhd->rhd", score.Scale(inverseRoot(key)).Softmax(), attended)
	}
	share := perceptron(s.in("pool"), attended.Reshape(rows, -1), width, heads, tensor.Tanh).Softmax()
	pooled := graph.Product("rh,rhd->rd", share, attended)
	return x.Add(perceptron(s.in("out"), pooled, 4*width, width, leaky)).Standardise()
}

// crossLayer is self-attention, cross-attention, and a feed-forward for each head.
func crossLayer(s scope, x, context tensor, heads, key int) tensor {
	width := x.Dim(1)
	x = relativeAttention(s.in("within"), x, x, heads, key)
	x = relativeAttention(s.in("across"), x, linear(s.in("context"), context, width), heads, key)
	wide := gelu(groupedLinear(s.in("widen"), x, 2*width, heads))
	return x.Add(groupedLinear(s.in("narrow"), wide, width, heads)).Standardise()
}
