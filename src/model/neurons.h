#pragma once

#include <vector>

#include "model/graph.h"

namespace harrow {

/// Where the neurons of one dense or convolution layer are read: after its activation, if one follows. The
/// node's elements form [outer, neurons, inner]. A neuron with one element has that value; one with a whole
/// map has the largest absolute value in it.
struct NeuronLayer {
  int node;
  int outer;
  int neurons;
  int inner;
};

/// A model's neurons are numbered through these layers in order.
std::vector<NeuronLayer> neuron_layers(const Graph& graph);

int neuron_count(const Graph& graph);

}  // namespace harrow
