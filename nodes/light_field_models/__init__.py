"""Published models of saliency on light fields, with which Zhang et al. 2017 compare."""
