#include "search/corpus.h"

#include <algorithm>
#include <cmath>

namespace harrow {

bool Corpus::add(Seed seed) {
  const auto is_copy = [&](const Seed& other) {
    return other.disjunct == seed.disjunct && other.transform == seed.transform &&
           *other.position == *seed.position;
  };
  if (capacity_ == 0 || std::ranges::any_of(seeds_, is_copy)) return false;
  if (is_full()) {
    const auto weakest = std::ranges::min_element(seeds_, {}, &Seed::energy);
    if (weakest->energy > seed.energy) return false;
    seeds_.erase(weakest);
  }
  seeds_.push_back(std::move(seed));
  sum_energy();
  return true;
}

void Corpus::remove_if(const std::function<bool(const Seed&)>& unwanted) {
  std::erase_if(seeds_, unwanted);
  sum_energy();
}

void Corpus::reweigh(size_t index, float energy) {
  seeds_[index].energy = energy;
  sum_energy();
}

void Corpus::note_try(size_t index) {
  Seed& seed = seeds_[index];
  const auto tries = static_cast<float>(++seed.tries);
  const float loss = seed.energy * (1 - std::sqrt(tries / (tries + 1)));
  seed.energy -= loss;
  energy_ = std::max<double>(energy_ - loss, 0);
}

size_t Corpus::draw_index(Random& random) const {
  double rest = random.uniform() * energy_;
  for (size_t index = 0; index < seeds_.size(); ++index) {
    rest -= seeds_[index].energy;
    if (rest < 0) return index;
  }
  return seeds_.size() - 1;
}

void Corpus::sum_energy() {
  energy_ = 0;
  for (const Seed& seed : seeds_) energy_ += seed.energy;
}

}  // namespace harrow
