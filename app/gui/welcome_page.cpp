#include "app/gui/welcome_page.h"

#include <QBoxLayout>
#include <QDir>
#include <QGridLayout>
#include <QLabel>
#include <QPainter>
#include <QPushButton>

#include "app/gui/appearance.h"
#include "app/gui/card_button.h"
#include "app/gui/file_dialogs.h"
#include "app/gui/panel_widgets.h"
#include "app/gui/project_files.h"
#include "app/project/examples/examples.h"

namespace laglens::gui {
namespace {

constexpr int kTaskColumnCount = 3;
constexpr int kLinkColumnCount = 4;
constexpr int kTaskIconSide = 44;
constexpr QMargins kTaskMargins(16, 14, 16, 14);

QLabel* makeTitleLabel(const QString& text, double fontScale) {
    QLabel* label = makeHeaderLabel(text);
    QFont font = label->font();
    font.setPixelSize(qRound(fontScale * label->fontInfo().pixelSize()));
    label->setFont(font);
    return label;
}

QLabel* makeSecondaryLabel(const QString& text) {
    auto* label = new QLabel(text);
    label->setForegroundRole(QPalette::PlaceholderText);
    return label;
}

QGridLayout* makeEqualColumns(int columnCount, int spacing) {
    auto* grid = new QGridLayout;
    grid->setSpacing(spacing);
    for (int column = 0; column < columnCount; ++column) grid->setColumnStretch(column, 1);
    return grid;
}

/// Introduces a task, and starts it with the user's files or with its example.
class TaskCard : public QWidget {
public:
    TaskCard(const UserTask& task, ProjectFiles& files) : m_icon(loadIcon(task.icon)) {
        setObjectName(task.title);
        auto* titles = new QVBoxLayout;
        titles->setContentsMargins(kTaskIconSide + 12, 3, 0, 6);
        titles->setSpacing(3);
        titles->addWidget(makeTitleLabel(task.title, 1.3));
        titles->addWidget(new QLabel(task.method));
        QLabel* description = makeSecondaryLabel(task.description);
        description->setWordWrap(true);
        description->setAlignment(Qt::AlignTop);

        auto* openFiles = new QPushButton(tr("Open files…"));
        openFiles->setToolTip(task.dialogTitle);
        connect(openFiles, &QPushButton::clicked, this,
                [this, &task, &files] { files.startTask(task, askOpenPaths(this, task.dialogTitle)); });
        auto* openDirectory = new QPushButton(tr("Directory…"));
        openDirectory->setToolTip(tr("Open all recordings in a directory"));
        connect(openDirectory, &QPushButton::clicked, this, [this, &task, &files] {
            if (const QString directory = askDirectory(this, task.dialogTitle); !directory.isEmpty())
                files.startTask(task, {directory});
        });
        const project::Example& example = project::getExample(task.exampleKey);
        auto* openExample = new QPushButton(loadIcon("play"), tr("Example"));
        openExample->setObjectName(example.title);
        setButtonEmphasised(*openExample);
        openExample->setToolTip(tr("%1. %2").arg(example.title, example.description));
        connect(openExample, &QPushButton::clicked, this,
                [&example, &files] { files.openExample(example.key, example.guide); });
        auto* buttons = new QHBoxLayout;
        buttons->setSpacing(6);
        for (QPushButton* button : {openFiles, openDirectory, openExample}) {
            button->setMinimumHeight(2 * fontMetrics().height());
            button->setAutoDefault(true);
            button->setCursor(Qt::PointingHandCursor);
            buttons->addWidget(button);
        }

        auto* columnLayout = new QVBoxLayout(this);
        columnLayout->setContentsMargins(kTaskMargins);
        columnLayout->setSpacing(8);
        columnLayout->addLayout(titles);
        columnLayout->addWidget(description, 1);
        columnLayout->addSpacing(2);
        columnLayout->addLayout(buttons);
    }

protected:
    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        paintCardBackground(painter, *this, false);
        m_icon.paint(&painter, {kTaskMargins.left(), kTaskMargins.top(), kTaskIconSide, kTaskIconSide});
    }

private:
    QIcon m_icon;
};

}  // namespace

WelcomePage::WelcomePage(ProjectFiles& files)
    : m_files(files),
      m_recentHeader(makeHeaderLabel(tr("Recent projects"))),
      m_recentCards(makeEqualColumns(kLinkColumnCount, 2)) {
    auto* contents = new QWidget;
    contents->setMaximumWidth(84 * fontMetrics().height());
    auto* columnLayout = new QVBoxLayout(contents);
    columnLayout->setSpacing(4);
    columnLayout->addStretch(2);
    columnLayout->addLayout(makeBanner());
    columnLayout->addSpacing(18);
    columnLayout->addLayout(makeTaskCards());
    const auto addSection = [columnLayout](QLabel* header, QLayout* cards) {
        header->setContentsMargins(12, 18, 0, 0);
        columnLayout->addWidget(header);
        columnLayout->addLayout(cards);
    };
    addSection(m_recentHeader, m_recentCards);
    addSection(makeHeaderLabel(tr("More examples")), makeExampleCards());
    columnLayout->addStretch(3);
    setWidget(contents);
    setWidgetResizable(true);
    setAlignment(Qt::AlignHCenter);
    setFrameShape(QFrame::NoFrame);
}

QLayout* WelcomePage::makeBanner() {
    auto* logo = new QLabel;
    logo->setPixmap(loadIcon("laglens").pixmap(64));
    auto* open = new QPushButton(loadIcon("open"), tr("Open recordings or a project…"));
    open->setMinimumHeight(2 * fontMetrics().height() + 2);
    open->setAutoDefault(true);
    connect(open, &QPushButton::clicked, this, [this] { m_files.open(askOpenPaths(this, tr("Open"))); });

    auto* banner = new QGridLayout;
    banner->setHorizontalSpacing(16);
    banner->setVerticalSpacing(4);
    banner->addWidget(logo, 0, 0, 2, 1);
    banner->addWidget(makeTitleLabel("laglens", 2), 0, 1, Qt::AlignBottom);
    banner->addWidget(new QLabel(tr("Cross-correlation and template matching for audio and seismic data")), 1, 1,
                      Qt::AlignTop);
    banner->addWidget(open, 0, 2, Qt::AlignBottom | Qt::AlignRight);
    banner->addWidget(makeSecondaryLabel(tr("Or drop audio, miniSEED, SAC, SEG-Y, DAS, NPY or CSV here.")), 1, 2,
                      Qt::AlignTop | Qt::AlignRight);
    banner->setColumnStretch(1, 1);
    return banner;
}

QLayout* WelcomePage::makeTaskCards() {
    QGridLayout* grid = makeEqualColumns(kTaskColumnCount, 12);
    for (const UserTask& task : getUserTasks())
        grid->addWidget(new TaskCard(task, m_files), grid->count() / kTaskColumnCount,
                        grid->count() % kTaskColumnCount);
    return grid;
}

QLayout* WelcomePage::makeExampleCards() {
    QGridLayout* grid = makeEqualColumns(kLinkColumnCount, 2);
    for (const project::Example& example : project::getExamples()) {
        if (std::ranges::contains(getUserTasks(), std::string_view(example.key), &UserTask::exampleKey)) continue;
        auto* card = new CardButton(example.title, {}, example.description);
        card->setObjectName(example.title);
        connect(card, &CardButton::clicked, this,
                [this, &example] { m_files.openExample(example.key, example.guide); });
        grid->addWidget(card, grid->count() / kLinkColumnCount, grid->count() % kLinkColumnCount);
    }
    return grid;
}

void WelcomePage::showEvent(QShowEvent*) {
    while (const std::unique_ptr<QLayoutItem> item{m_recentCards->takeAt(0)}) item->widget()->deleteLater();
    const QStringList recent = ProjectFiles::getRecentProjects().mid(0, kLinkColumnCount);
    m_recentHeader->setVisible(!recent.isEmpty());
    for (const QString& path : recent) {
        const QFileInfo file(path);
        auto* card = new CardButton(file.completeBaseName(), {}, QDir::toNativeSeparators(file.path()));
        card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        card->setToolTip(widgets::escapeToolTip(QDir::toNativeSeparators(path)));
        connect(card, &CardButton::clicked, this, [this, path] { m_files.open({path}); });
        m_recentCards->addWidget(card, 0, m_recentCards->count());
    }
}

}  // namespace laglens::gui
