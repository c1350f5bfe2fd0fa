// Showers in a lead-scintillator sampling calorimeter.
// usage: shashlik normal|inclined|pi0 SEED EVENTS OUT
// OUT gets float32 for each event: the cells' deposits [section][y][x] (GeV), the energy (GeV), x, y (cm), theta_x,
// theta_y (rad), and the particle's PDG code.
#include <G4Box.hh>
#include <G4DecayPhysics.hh>
#include <G4EmStandardPhysics.hh>
#include <G4Gamma.hh>
#include <G4LogicalVolume.hh>
#include <G4NistManager.hh>
#include <G4PVPlacement.hh>
#include <G4ParticleGun.hh>
#include <G4PionZero.hh>
#include <G4RunManager.hh>
#include <G4Step.hh>
#include <G4SystemOfUnits.hh>
#include <G4UserEventAction.hh>
#include <G4UserSteppingAction.hh>
#include <G4VModularPhysicsList.hh>
#include <G4VUserDetectorConstruction.hh>
#include <G4VUserPrimaryGeneratorAction.hh>
#include <Randomize.hh>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

namespace {

constexpr int kLayers = 66;
constexpr double kPitch = 4.04 * cm;
constexpr double kHalfWidth = 15 * kPitch / 2;
constexpr double kLead = 2 * mm;
constexpr double kTile = 4 * mm;

/// A square of cells about the axis, in sections of depth.
struct Grid {
  int side;
  double pitch;
  std::vector<int> section_ends;  ///< In layers.
};

struct Truth {
  float energy, x, y, theta_x, theta_y, particle;
};

Grid grid{15, kPitch, {kLayers}};
std::vector<float> cells;
Truth truth;
const G4LogicalVolume* scintillator = nullptr;

G4LogicalVolume* slab(const char* material, double thickness) {
  auto* box = new G4Box(material, kHalfWidth, kHalfWidth, thickness / 2);
  return new G4LogicalVolume(box, G4NistManager::Instance()->FindOrBuildMaterial(material), material);
}

struct Detector : G4VUserDetectorConstruction {
  G4VPhysicalVolume* Construct() override {
    auto* world = slab("G4_Galactic", 1 * m);
    auto* lead = slab("G4_Pb", kLead);
    auto* tile = slab("G4_POLYSTYRENE", kTile);
    scintillator = tile;
    for (int layer = 0; layer < kLayers; ++layer) {
      const double front = layer * (kLead + kTile);
      new G4PVPlacement(nullptr, {0, 0, front + kLead / 2}, lead, "lead", world, false, layer);
      new G4PVPlacement(nullptr, {0, 0, front + kLead + kTile / 2}, tile, "tile", world, false, layer);
    }
    return new G4PVPlacement(nullptr, {}, world, "world", nullptr, false, 0);
  }
};

template <class Draw>
double draw_within(double low, double high, Draw draw) {
  for (;;) {
    if (const double value = draw(); value >= low && value <= high) return value;
  }
}

struct Gun : G4VUserPrimaryGeneratorAction {
  explicit Gun(const std::string& beam) : inclined(beam == "inclined"), mixed(beam == "pi0") {}

  double energy() const {
    if (mixed) return G4RandFlat::shoot(2., 6.);
    if (!inclined) return G4RandFlat::shoot(1., 100.);
    return draw_within(1, 100, [] { return std::exp(G4RandGauss::shoot(std::log(19.), 0.9)); });
  }
  double angle() const {
    if (!inclined) return 0;
    return draw_within(-0.3, 0.3, [] { return G4RandGauss::shoot(0, G4UniformRand() < 0.55 ? 0.055 : 0.15); });
  }
  void GeneratePrimaries(G4Event* event) override {
    const auto offset = [] { return static_cast<float>((G4UniformRand() - 0.5) * grid.pitch / cm); };
    if (mixed && G4UniformRand() < 0.5) {
      gun.SetParticleDefinition(G4PionZero::Definition());
    } else {
      gun.SetParticleDefinition(G4Gamma::Definition());
    }
    const auto* particle = gun.GetParticleDefinition();
    cells.assign(grid.section_ends.size() * grid.side * grid.side, 0);
    truth = {static_cast<float>(energy()),
             offset(),
             offset(),
             static_cast<float>(angle()),
             static_cast<float>(angle()),
             static_cast<float>(particle->GetPDGEncoding())};
    gun.SetParticleEnergy(truth.energy * GeV - particle->GetPDGMass());
    // A pi0 decays at once, and its photons part on their way.
    gun.SetParticlePosition({truth.x * cm, truth.y * cm, mixed ? -20 * cm : -1 * um});
    gun.SetParticleMomentumDirection(G4ThreeVector(std::tan(truth.theta_x), std::tan(truth.theta_y), 1).unit());
    gun.GeneratePrimaryVertex(event);
  }

  bool inclined, mixed;
  G4ParticleGun gun;
};

struct Readout : G4UserSteppingAction {
  void UserSteppingAction(const G4Step* step) override {
    const double deposit = step->GetTotalEnergyDeposit();
    const auto* volume = step->GetPreStepPoint()->GetPhysicalVolume();
    if (deposit == 0 || volume->GetLogicalVolume() != scintillator) return;
    const auto middle = (step->GetPreStepPoint()->GetPosition() + step->GetPostStepPoint()->GetPosition()) / 2;
    const auto cell = [](double at) { return static_cast<int>(std::floor(at / grid.pitch + grid.side / 2.0)); };
    const int x = cell(middle.x());
    const int y = cell(middle.y());
    if (std::min(x, y) < 0 || std::max(x, y) >= grid.side) return;
    const auto& ends = grid.section_ends;
    const auto section = std::upper_bound(ends.begin(), ends.end(), volume->GetCopyNo()) - ends.begin();
    cells[(section * grid.side + y) * grid.side + x] += static_cast<float>(deposit / GeV);
  }
};

struct Writer : G4UserEventAction {
  explicit Writer(const char* path) : out(path, std::ios::binary) {}
  void EndOfEventAction(const G4Event*) override {
    out.write(reinterpret_cast<const char*>(cells.data()), cells.size() * sizeof(float));
    out.write(reinterpret_cast<const char*>(&truth), sizeof truth).flush();
  }
  std::ofstream out;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const std::string beam = argv[1];
  G4Random::setTheSeed(std::stol(argv[2]));
  G4RunManager run;
  auto* physics = new G4VModularPhysicsList;
  physics->RegisterPhysics(new G4EmStandardPhysics(0));
  if (beam == "pi0") {
    grid = {12, kPitch / 3, {8, 16, 28, kLayers}};
    physics->RegisterPhysics(new G4DecayPhysics(0));
  }
  run.SetUserInitialization(new Detector);
  run.SetUserInitialization(physics);
  run.SetUserAction(new Gun(beam));
  run.SetUserAction(new Readout);
  run.SetUserAction(new Writer(argv[4]));
  run.Initialize();
  run.BeamOn(std::stoi(argv[3]));
}
