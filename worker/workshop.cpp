#include "worker/workshop.hpp"

#include "worker/families.hpp"

namespace qrace {

Workshop make_workshop() {
  Workshop workshop;
  workshop.read_data = candidate_reader;
  return workshop;
}

}  // namespace qrace
