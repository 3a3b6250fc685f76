#include "compute/analyses/pairs/principal_components.h"

#include <Eigen/Eigenvalues>

#include "compute/core/error.h"

namespace laglens {

std::vector<Samples> computePrincipalComponents(std::span<const std::vector<double>> waveforms, Index maxCount) {
    constexpr double kMinRelativeEnergy = 1e-12;
    const Index length = std::ssize(waveforms.front());
    Eigen::MatrixXd columns(length, std::ssize(waveforms));
    for (Index index = 0; index < columns.cols(); ++index)
        columns.col(index) = Eigen::VectorXd::Map(waveforms[index].data(), length);

    // Both Gram matrices have the same nonzero eigenvalues, so the smaller one is decomposed.
    const bool hasFewWaveforms = columns.cols() < length;
    const Eigen::MatrixXd factor = hasFewWaveforms ? columns : Eigen::MatrixXd(columns.transpose());
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(Eigen::MatrixXd(factor.transpose() * factor));
    if (solver.info() != Eigen::Success) throw Error("the principal components did not converge");

    const Eigen::VectorXd& energies = solver.eigenvalues();  // Ascending.
    const Eigen::VectorXd stack = columns.rowwise().sum();
    std::vector<Samples> components;
    for (Index index = energies.size() - 1; index >= 0 && std::ssize(components) < maxCount; --index) {
        if (energies[index] <= kMinRelativeEnergy * energies[energies.size() - 1]) break;
        Eigen::VectorXd component = solver.eigenvectors().col(index);
        if (hasFewWaveforms) component = (columns * component).normalized();
        if (component.dot(stack) < 0) component = -component;
        components.emplace_back(std::vector<double>(component.begin(), component.end()));
    }
    return components;
}

}  // namespace laglens
