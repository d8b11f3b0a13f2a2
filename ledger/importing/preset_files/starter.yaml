title: Seam Workbench starter corpus
credit: Written and labelled by a language model
licence: MIT
labelled_by: model
