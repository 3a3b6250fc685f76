#include <QLabel>
#include <QLayout>
#include <QLineEdit>
#include <QToolButton>

#include <ranges>

#include "tests/support/test.h"
#include "widgets/controls/parameter_form.h"

namespace laglens {

class FormTest : public QObject {
    Q_OBJECT

    static bool isEditorVisible(const QWidget& form, const char* key) {
        return form.findChild<QWidget*>(key)->isVisible();
    }

    static void expandAllGroups(const QWidget& form) {
        for (QToolButton* header : form.findChildren<QToolButton*>(Qt::FindDirectChildrenOnly))
            header->setChecked(true);
    }

    /// Calls `visit` for each analysis and report, with default parameters.
    static void forEachAnalysis(const std::function<void(Analysis, Parameters)>& visit) {
        for (const Analysis analysis : kAnalyses) {
            for (const std::string& report : getParameter("report").choices) {
                Parameters parameters;
                parameters.set("report", report);
                if (analysis == Analysis::Pairs || parameters.isDefault("report")) visit(analysis, parameters);
            }
        }
    }

private slots:
    void showsOnlyPrimaryParametersAtFirst() {
        widgets::ParameterForm form;
        form.show();
        forEachAnalysis([&](Analysis analysis, const Parameters& parameters) {
            form.setParameters(analysis, parameters, {});
            form.layout()->activate();
            std::map<int, std::string_view> keysByPosition;
            for (const auto* row : form.findChildren<widgets::ParameterRow*>()) {
                QVERIFY(!row->editor()->toolTip().isEmpty());
                if (row->isVisible()) keysByPosition[row->y()] = row->parameter().key;
            }
            QVERIFY(keysByPosition.size() >= 3 && keysByPosition.size() <= 6);
            QVERIFY(std::ranges::equal(keysByPosition | std::views::values,
                                       getPrimaryParameterKeys(analysis, parameters.report())));
        });
    }

    void hidesParametersWithNoEffect() {
        widgets::ParameterForm form;
        form.show();
        expandAllGroups(form);
        Parameters parameters;
        form.setParameters(Analysis::Scan, parameters, {}, {"length"});
        QVERIFY(isEditorVisible(form, "separation") && isEditorVisible(form, "polarity"));
        for (const char* key : {"max-lag", "filter-order", "length"}) QVERIFY2(!isEditorVisible(form, key), key);
        parameters.setText("band", "2 20");
        parameters.setText("method", "phat");
        parameters.setText("pick", "envelope");
        form.setParameters(Analysis::Pairs, parameters, {});
        for (const char* key : {"separation", "filter-order", "polarity", "chunk", "cut", "step"})
            QVERIFY2(!isEditorVisible(form, key), key);

        // Sync ignores method and pick, so its band is a filter and its polarity applies.
        parameters.setText("report", "sync");
        form.setParameters(Analysis::Pairs, parameters, {});
        QVERIFY(isEditorVisible(form, "filter-order") && isEditorVisible(form, "polarity"));
        parameters.setText("report", "windowed");
        form.setParameters(Analysis::Pairs, parameters, {});
        QVERIFY(!isEditorVisible(form, "polarity") && !isEditorVisible(form, "refine"));
        form.setParameters(Analysis::Discover, parameters, {});
        for (const char* key : {"threshold", "linkage", "cut", "step", "chunk"})
            QVERIFY2(isEditorVisible(form, key), key);
    }

    void collapsedGroupListsNonDefaultValues() {
        widgets::ParameterForm form;
        form.show();
        Parameters parameters;
        for (const auto& [key, text] : {std::pair("band", "2 20"), {"taper", "0.5"}, {"mix", "true"}, {"max-lag", "3"}})
            parameters.setText(key, text);
        form.setParameters(Analysis::Scan, parameters, {});
        const auto* header = form.findChild<QToolButton*>("Preprocessing group");
        const auto* defaultHeader = form.findChild<QToolButton*>("Correlation group");
        QCOMPARE(header->accessibleDescription(), "Taper: 0.5 s\nMix channels: on");
        QCOMPARE(defaultHeader->accessibleDescription(), "");
        QVERIFY(header->sizeHint().height() > defaultHeader->sizeHint().height() && !isEditorVisible(form, "taper"));
        QVERIFY(form.revealEditor("taper")->isVisible());
        QCOMPARE(header->accessibleDescription(), "");
    }

    void clipsNoTextAtMinimumWidth() {
        widgets::ParameterForm form;
        form.setFixedSize(form.minimumSizeHint().width(), 4000);
        form.show();
        for (auto* row : form.findChildren<widgets::ParameterRow*>()) row->show();
        form.layout()->activate();
        const QFontMetrics metrics = form.fontMetrics();
        for (const auto* row : form.findChildren<widgets::ParameterRow*>()) {
            row->layout()->activate();
            if (const auto* field = qobject_cast<QLineEdit*>(row->editor())) {
                constexpr int kFieldPadding = 10;
                QVERIFY2(metrics.horizontalAdvance(field->placeholderText()) + kFieldPadding <= field->width(),
                         row->parameter().key);
            } else {
                QVERIFY2(row->editor()->sizeHint().width() <= row->editor()->width(), row->parameter().key);
            }
            for (const QLabel* label : row->findChildren<QLabel*>()) {
                const QRect bounds = metrics.boundingRect(label->rect(), Qt::TextWordWrap, label->text());
                QVERIFY2(bounds.width() <= label->width() && bounds.height() <= label->height(), row->parameter().key);
            }
        }
    }

    void parsesCommonBandNotations() {
        for (const char* text : {"0.002 20", "2e-3-20", "0.002 – 20", "0.002 to 20", "0.002, 20", " 0.002   20 "}) {
            QVERIFY2((widgets::parseFieldText(getParameter("band"), text) == ParameterValue(Interval{0.002, 20})),
                     text);
        }
    }

    void invalidInputNamesLabelAndRestoresValue() {
        widgets::ParameterForm form;
        form.show();
        QString errorMessage;
        connect(&form, &widgets::ParameterForm::inputRejected, [&](const QString& message) { errorMessage = message; });
        connect(&form, &widgets::ParameterForm::edited, [] { QFAIL("edited was emitted for an invalid value"); });
        auto* field = form.findChild<QLineEdit*>("separation");
        QTest::keyClicks(field, "soon");
        QTest::keyClick(field, Qt::Key_Return);
        QVERIFY2(errorMessage.startsWith("“Minimum separation” takes a number"), qPrintable(errorMessage));
        QCOMPARE(field->text(), "");
    }
};

LAGLENS_TEST(FormTest)

}  // namespace laglens

#include "form_test.moc"
