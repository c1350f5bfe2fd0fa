#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/protocol/inventory.hpp"
#include "worker/data/array.hpp"

// The part that each dataset of a file may play in a study, to judge by its name and shape.
namespace qrace::data {

using Item = protocol::Inventory::Item;

/// Items that have as many events. Their shapes have the events first.
struct EventItems {
  std::vector<Item> items;
  EventAxis axis;
};

/// Of the sets of two or more items that have as many events, the one with the most values. Throws InputError.
EventItems largest_set(std::span<const Item> items);

/// Its values an event.
double values_in(const Item& item);

bool is_energy(const Item& item);
/// "event_id" and "runNumber" are bookkeeping, of no use as an input or a target; "particle_id" is not.
bool is_identifier(const Item& item);
/// "event_id" and "evt", and not "run".
bool numbers_events(const Item& item);

/// The items that are likeliest to be the target, with nothing to choose between them.
std::vector<Item> likeliest_targets(std::span<const Item> items);

}  // namespace qrace::data
