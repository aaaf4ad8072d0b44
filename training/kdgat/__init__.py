"""ML-KDGATMoco (Rong et al., 2024). Equation numbers are the paper's."""
