"""The ValidatingAdmissionPolicies of an install, one in each module, over the shared `policy`."""
