#pragma once

#include <QDockWidget>

#include "app/gui/session.h"
#include "widgets/controls/item_list.h"
#include "widgets/controls/parameter_form.h"

class QLabel;

namespace laglens::gui {

class ThumbnailCache;

/// A dock widget with a text header and an optional menu button.
class SidePanel : public QDockWidget {
    Q_OBJECT

public:
    explicit SidePanel(const QString& name);

    void setMenu(QMenu* menu, const QString& toolTip);

protected:
    void setHeaderText(const QString& text);

private:
    QLabel* m_headerLabel;
};

class TracesPanel : public SidePanel {
    Q_OBJECT

public:
    explicit TracesPanel(Session& session);

private:
    void updateTraces();

    Session& m_session;
    widgets::ItemList* m_list;
};

/// The kernels; for a match the library, and for pairs and matrix the windows.
class KernelsPanel : public SidePanel {
    Q_OBJECT

public:
    explicit KernelsPanel(Session& session);

    /// Returns the ids of the kernels selected in the list, or else of the current kernel.
    std::vector<std::string> getSelectedIds() const;
    void renameCurrentKernel();

private:
    void updateKernels();
    widgets::ItemList::Item makeItem(const project::Result& result, Index entryIndex) const;
    void syncSelection();
    const std::string& getRowId(int row) const { return m_kernels->entries[m_entryIndices[row]].id; }
    bool showsLibrary() const { return m_session.document().analysis == Analysis::Match; }

    Session& m_session;
    Shared<KernelSet> m_kernels;
    std::vector<Index> m_entryIndices;  ///< For each row of the list, its index in the entries of `m_kernels`.
    widgets::ItemList* m_list;
    ThumbnailCache* m_thumbnails = nullptr;
};

class ParametersPanel : public SidePanel {
    Q_OBJECT

public:
    explicit ParametersPanel(Session& session);

    /// Shows the panel and the editor of the parameter `key`, and gives that the focus.
    void focusParameter(const std::string& key);

private:
    void updateParameters();
    widgets::ParameterForm::SliderHints makeSliderHints() const;

    Session& m_session;
    widgets::ParameterForm* m_form;
};

}  // namespace laglens::gui
