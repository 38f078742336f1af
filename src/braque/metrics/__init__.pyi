from ._agreement import ami as ami
from ._agreement import f1_by_label as f1_by_label
from ._agreement import macro_f1 as macro_f1
from ._agreement import majority_labels as majority_labels
from ._agreement import rare_f1 as rare_f1
from ._separation import calinski_harabasz as calinski_harabasz
from ._separation import davies_bouldin as davies_bouldin
