#include "worker/workshop.hpp"

namespace qrace {

Workshop make_workshop() {
  Workshop workshop;
  return workshop;
}

}  // namespace qrace
