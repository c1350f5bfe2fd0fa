#pragma once

#include "scheduler/race/rules/rule.hpp"

namespace qrace {

/// One round of the search for the cheapest candidate that is good enough. It runs the cheapest survivors, up to one
/// that is likely to be accepted, since that makes all dearer ones needless.
Plan plan_cheapest(const Ledger& ledger);

}  // namespace qrace
