#include "app/gui/kernel_dialogs.h"

#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>

#include <ranges>

#include "app/figures/scene_context.h"
#include "app/gui/form_dialog.h"
#include "compute/core/error.h"
#include "widgets/controls/parameter_form.h"
#include "widgets/layers/series_layer.h"
#include "widgets/plot/plot_view.h"

namespace laglens::gui {
namespace {

class KernelDialog : public FormDialog {
public:
    KernelDialog(QWidget* parent, const KernelEntry& entry, const KernelEdit& initial)
        : FormDialog(parent, tr("Kernel"), tr("Apply")), edit(initial) {
        const QString trimTip = tr("Below zero it lengthens a kernel that was cut from a trace.");
        m_name = addField(tr("Name"), {}, tr("What the plots and the table call it."),
                          widgets::toDisplayText(edit.name), widgets::toDisplayText(entry.id));
        m_class = addField(tr("Class"), {}, tr("The kernels of one class stand for the same call."),
                           widgets::toDisplayText(edit.className),
                           edit.className.empty() ? widgets::toDisplayText(entry.className) : tr("the original one"));
        m_start = addField(tr("Trim the start by"), "s", trimTip, formatFieldNumber(edit.trimStart));
        m_end = addField(tr("Trim the end by"), "s", trimTip, formatFieldNumber(edit.trimEnd));
        m_threshold =
            addField(tr("Own threshold"), {}, tr("A score such as 0.7, or a multiple of the MAD such as 9mad."),
                     widgets::toDisplayText(toText(edit.threshold)), tr("the common one"));
        if (entry.kernel.channels.size() < 2 && edit.weights.empty()) return;
        beginScrollingSection(tr("Weights of the channels"));
        if (!entry.errorMessage.empty()) {
            // An invalid kernel has no channels to list.
            for (const auto& [name, weight] : edit.weights) addWeight(name, weight);
            return;
        }
        for (const auto& [name, channel] : std::views::zip(getChannelNames(entry.kernel), entry.kernel.channels))
            addWeight(name, channel.weight);
    }

    KernelEdit edit;

private:
    void addWeight(const std::string& channel, double weight) {
        const bool isEdited = edit.weights.contains(channel);
        m_weights[channel] = addField(
            widgets::toDisplayText(channel), {}, tr("This channel's share of the template's score."),
            isEdited ? formatFieldNumber(weight) : QString(), isEdited ? tr("its own") : formatFieldNumber(weight));
    }

    QString readFields() override {
        edit.name = m_name->text().trimmed().toStdString();
        edit.className = m_class->text().trimmed().toStdString();
        edit.trimStart = *parseFieldNumber(m_start);
        edit.trimEnd = *parseFieldNumber(m_end);
        edit.threshold = std::get<Threshold>(widgets::parseFieldText(getParameter("threshold"), m_threshold->text()));
        edit.weights.clear();
        for (const auto& [name, field] : m_weights) {
            const std::optional<double> weight = parseFieldNumber(field);
            if (weight && *weight <= 0) throw UsageError("The weight of " + name + " must be above 0.");
            if (weight) edit.weights[name] = *weight;
        }
        return {};
    }

    QLineEdit* m_name;
    QLineEdit* m_class;
    QLineEdit* m_start;
    QLineEdit* m_end;
    QLineEdit* m_threshold;
    std::map<std::string, QLineEdit*> m_weights;
};

class GeneratorDialog : public FormDialog {
public:
    GeneratorDialog(QWidget* parent, double rate)
        : FormDialog(parent, tr("Generate kernels"), tr("Add")), m_rate(rate) {
        m_shape->addItems({tr("Gammatone"), tr("Ricker"), tr("Morlet"), tr("Chirp")});
        m_shape->setCurrentIndex(
            static_cast<int>(rate >= 2000 ? Generator::Shape::Gammatone : Generator::Shape::Ricker));
        form()->addRow(tr("Shape"), m_shape);
        connect(m_shape, &QComboBox::currentIndexChanged, this, &GeneratorDialog::validateFields);
        m_count = addField(tr("Count"), {}, tr("How many kernels to make."), "32");
        m_low = addField(tr("Lowest frequency"), "Hz", tr("Of the first kernel."),
                         formatFieldNumber(widgets::roundToSignificantDigits(rate / 80, 2)));
        m_high = addField(tr("Highest frequency"), "Hz", tr("Of the last kernel; under half the rate."),
                          formatFieldNumber(widgets::roundToSignificantDigits(rate * (rate >= 2000 ? 0.45 : 0.2), 2)));
        m_length = addField(tr("Length"), "s", tr("The length of a chirp, and the longest that other kernels may be."),
                            {}, tr("automatic"));
        m_cycles =
            addField(tr("Width"), "rad", tr("Radians of the carrier in one standard deviation of the envelope."), "6");
        m_preview->setMinimumSize(460, 220);
        m_preview->setFocusPolicy(Qt::NoFocus);
        m_preview->setBuilder([this] { return buildPreview(); });
        form()->addRow(m_preview);
    }

    Generator generator;

private:
    QString readFields() override {
        m_previewKernels.clear();
        m_preview->refresh();
        generator.shape = static_cast<Generator::Shape>(m_shape->currentIndex());
        form()->setRowVisible(m_cycles->parentWidget(), generator.shape == Generator::Shape::Morlet);
        const double count = *parseFieldNumber(m_count);
        if (count < 1 || count > 1e6 || count != std::trunc(count))
            throw UsageError("Count takes a whole number from 1 to a million.");
        generator.low = *parseFieldNumber(m_low);
        generator.high = *parseFieldNumber(m_high);
        generator.length = parseFieldNumber(m_length);
        generator.cycles = *parseFieldNumber(m_cycles);
        generator.count = std::min(count, 5.0);
        m_previewKernels = generateKernels(generator, m_rate);
        generator.count = count;
        return tr("%1 at %2 Hz, the longest of %3.")
            .arg(widgets::formatDisplayCount(count, tr("kernel"), tr("kernels")),
                 widgets::formatDisplayNumber(m_rate, 6),
                 widgets::formatDisplayCount(m_previewKernels.front().length(), tr("sample"), tr("samples")));
    }

    widgets::Figure buildPreview() const {
        if (m_previewKernels.empty()) return figures::makeMessageFigure({});
        std::vector<widgets::SeriesLayer::Series> series;
        for (const Kernel& kernel : m_previewKernels) {
            const widgets::Extent values =
                widgets::SeriesLayer({widgets::SeriesLayer::Series::fromSamples({}, {}, kernel.waveform(), 0, 1)})
                    .computeYExtent();
            series.push_back(widgets::SeriesLayer::Series::fromSamples(
                {}, widgets::ColorRole::Kernel, kernel.waveform(), 0, 1 / m_rate,
                -0.48 / std::max(values.high, -values.low), series.size()));
        }
        const widgets::SeriesLayer lines(std::move(series));
        widgets::Pane pane{.x = figures::makeSecondsAxis(tr("Time"), m_rate, lines.computeXExtent().withPadding(0)),
                           .y = figures::makeItemAxis(std::make_shared<widgets::Zoom>(), std::ssize(m_previewKernels),
                                                      {}, [kernels = m_previewKernels](Index kernel) {
                                                          return widgets::toDisplayText(kernels[kernel].name);
                                                      })};
        pane.addLayer(lines);
        return {.rows = {{{pane}}}};
    }

    double m_rate;
    Dictionary m_previewKernels;  ///< At most 5 kernels that span the frequency range.
    QComboBox* m_shape = new QComboBox;
    QLineEdit* m_count;
    QLineEdit* m_low;
    QLineEdit* m_high;
    QLineEdit* m_length;
    QLineEdit* m_cycles;
    widgets::PlotView* m_preview = new widgets::PlotView;
};

}  // namespace

std::optional<KernelEdit> askKernelEdit(QWidget* parent, const KernelEntry& entry, const KernelEdit& edit) {
    KernelDialog dialog(parent, entry, edit);
    return dialog.exec() ? std::optional(dialog.edit) : std::nullopt;
}

std::optional<Generator> askGenerator(QWidget* parent, double rate) {
    GeneratorDialog dialog(parent, rate);
    return dialog.exec() ? std::optional(dialog.generator) : std::nullopt;
}

}  // namespace laglens::gui
